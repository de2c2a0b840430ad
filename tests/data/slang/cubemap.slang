// The geometry stage: instanced invocations, push constants and an early return.

struct Corner { float4 position : POSITION; };
struct Layered { float4 clip : SV_Position; uint layer : SV_RenderTargetArrayIndex; };
struct Faces { float4x4 views[6]; };

ConstantBuffer<Faces> faces;
[[vk::push_constant]] ConstantBuffer<uint> visibleFaces;

[shader("geometry")] [maxvertexcount(3)] [instance(6)]
void replicate(triangle Corner corners[3], uint face : SV_GSInstanceID, inout TriangleStream<Layered> stream)
{
    if ((visibleFaces >> face & 1) == 0)
        return;
    for (int i = 0; i < 3; i++)
        stream.Append({ mul(faces.views[face], corners[i].position), face });
}
