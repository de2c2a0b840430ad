// Vertex and fragment stages: matrix palettes, bindless textures and a discard.

struct Camera { float4x4 viewProjection; float4 lights[4]; uint lightCount; };
struct Material { float4 tint; uint albedo; float cutoff; };
struct Vertex { float3 position; float2 uv; uint4 joints; float4 weights; };
struct Varyings { float4 clip : SV_Position; float3 world; float2 uv; nointerpolation uint material; };

[[vk::binding(0, 0)]] ConstantBuffer<Camera> camera;
[[vk::binding(1, 0)]] StructuredBuffer<float4x4> palette;
[[vk::binding(2, 0)]] StructuredBuffer<Material> materials;
[[vk::binding(3, 0)]] SamplerState bilinear;
[[vk::binding(0, 1)]] Texture2D textures[];

[shader("vertex")]
Varyings skin(Vertex vertex, uint instance : SV_InstanceID)
{
    float4 world = 0;
    for (int i = 0; i < 4; i++)
        world += vertex.weights[i] * mul(palette[vertex.joints[i]], float4(vertex.position, 1));
    return { mul(camera.viewProjection, world), world.xyz, vertex.uv, instance };
}

[shader("fragment")]
float4 shade(Varyings input) : SV_Target
{
    Material material = materials[input.material];
    float4 albedo = textures[NonUniformResourceIndex(material.albedo)].Sample(bilinear, input.uv);
    if (albedo.a < material.cutoff)
        discard;
    float3 normal = normalize(cross(ddx(input.world), ddy(input.world)));
    float light = 0;
    for (uint i = 0; i < camera.lightCount; i++)
        light += pow(saturate(dot(normal, camera.lights[i].xyz)), camera.lights[i].w);
    return albedo * material.tint * light;
}
