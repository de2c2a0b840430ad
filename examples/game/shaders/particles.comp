#version 450

layout(local_size_x = 64) in;

struct Particle {
    vec3 position;
    float life;
    vec3 velocity;
    float bounce;
};

layout(set = 0, binding = 0) buffer Particles { Particle particles[]; };
layout(set = 0, binding = 1) buffer Dead { uint dead_count; uint dead[]; };
layout(push_constant) uniform Frame { float seconds; uint count; };

const vec3 GRAVITY = vec3(0, -10, 0);

void main() {
    uint i = gl_GlobalInvocationID.x;
    if (i >= count) return;

    Particle particle = particles[i];
    if (particle.life <= 0) return;

    particle.velocity += GRAVITY * seconds;
    particle.position += particle.velocity * seconds;
    if (particle.position.y < 0) {
        particle.position.y = 0;
        particle.velocity.y *= -particle.bounce;
    }
    particle.life -= seconds;
    if (particle.life <= 0) {
        dead[atomicAdd(dead_count, 1)] = i;
    }
    particles[i] = particle;
}
