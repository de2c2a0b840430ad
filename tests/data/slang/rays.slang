// All six ray-tracing stages in one module, sharing a function that holds a break.

[[vk::spirv_instruction(1, "NonSemantic.DebugBreak")]] void shaderBreak();

struct Hit { float3 color; };
struct SphereHit { float3 normal; };

RaytracingAccelerationStructure scene;
[format("rgba32f")] RWTexture2D<float4> picture;
StructuredBuffer<float4> spheres;
StructuredBuffer<float4> colors;

float4 colorOf(uint index)
{
    if (colors[index].a < 0)
        shaderBreak();
    return colors[index];
}

[shader("raygeneration")]
void generate()
{
    uint2 pixel = DispatchRaysIndex().xy;
    RayDesc ray = { float3(0), 0.01, normalize(float3(float2(pixel) / DispatchRaysDimensions().xy, 1)), 100 };
    Hit hit = { float3(0) };
    TraceRay(scene, RAY_FLAG_NONE, 0xff, 0, 0, 0, ray, hit);
    picture[pixel] = float4(hit.color, 1);
}

[shader("intersection")]
void intersect()
{
    float4 sphere = spheres[PrimitiveIndex()];
    float3 offset = ObjectRayOrigin() - sphere.xyz;
    float along = dot(offset, ObjectRayDirection());
    float discriminant = along * along - dot(offset, offset) + sphere.w * sphere.w;
    if (discriminant < 0)
        return;
    float t = -along - sqrt(discriminant);
    ReportHit(t, 0, SphereHit((offset + t * ObjectRayDirection()) / sphere.w));
}

[shader("anyhit")]
void filter(inout Hit hit, SphereHit attributes)
{
    float alpha = colorOf(InstanceID()).a;
    if (alpha < 0.5)
        IgnoreHit();
    if (alpha > 1)
        AcceptHitAndEndSearch();
}

[shader("closesthit")]
void closest(inout Hit hit, SphereHit attributes)
{
    hit.color = colorOf(InstanceID()).rgb * attributes.normal.y;
    CallShader(0, hit);
}

[shader("miss")]
void sky(inout Hit hit)
{
    hit.color = colorOf(0).rgb;
}

[shader("callable")]
void gamma(inout Hit hit)
{
    hit.color = pow(hit.color, colorOf(1).x);
}
