// Compute through device addresses: pointer arithmetic, a linked list and inout parameters.

struct Particle { float3 position; float3 velocity; half drag; int16_t cell; };
struct Force { float3 pull; Force* next; };
struct Step { Particle* particles; Force* forces; uint64_t count; float seconds; };

[[vk::push_constant]] ConstantBuffer<Step> step;
[format("r32ui")] RWTexture3D<uint> density;
Buffer<float4> wind;

void accelerate(inout Particle particle, Force* first)
{
    for (Force* force = first; force != nullptr; force = force.next)
        particle.velocity += force.pull * step.seconds;
}

[shader("compute")] [numthreads(128, 1, 1)]
void advance(uint id : SV_DispatchThreadID)
{
    if (id >= step.count)
        return;
    Particle* particle = step.particles + id;
    accelerate(*particle, step.forces);
    particle.velocity += wind[particle.cell].xyz * particle.drag;
    particle.position += particle.velocity * step.seconds;
    InterlockedAdd(density[uint3(particle.position)], 1);
}
