// Task and mesh stages: a payload, output arrays and byte-addressed loads.

struct Meshlet { float4 sphere; uint firstVertex; uint vertexCount; uint firstTriangle; uint triangleCount; };
struct Payload { uint meshlets[32]; };
struct Corner { float4 clip : SV_Position; };

StructuredBuffer<Meshlet> meshlets;
StructuredBuffer<float4> positions;
ByteAddressBuffer packedTriangles;

groupshared Payload survivors;
groupshared uint survivorCount;

[shader("amplification")] [numthreads(32, 1, 1)]
void cull(uint id : SV_DispatchThreadID, uint local : SV_GroupIndex)
{
    if (local == 0)
        survivorCount = 0;
    GroupMemoryBarrierWithGroupSync();
    if (meshlets[id].sphere.z > -meshlets[id].sphere.w)
    {
        uint slot;
        InterlockedAdd(survivorCount, 1, slot);
        survivors.meshlets[slot] = id;
    }
    GroupMemoryBarrierWithGroupSync();
    DispatchMesh(survivorCount, 1, 1, survivors);
}

[shader("mesh")] [numthreads(64, 1, 1)] [outputtopology("triangle")]
void expand(uint group : SV_GroupID, uint local : SV_GroupIndex, in payload Payload visible,
            OutputVertices<Corner, 64> corners, OutputIndices<uint3, 64> triangles)
{
    Meshlet meshlet = meshlets[visible.meshlets[group]];
    SetMeshOutputCounts(meshlet.vertexCount, meshlet.triangleCount);
    if (local < meshlet.vertexCount)
        corners[local] = { positions[meshlet.firstVertex + local] };
    if (local < meshlet.triangleCount)
    {
        uint packed = packedTriangles.Load(4 * (meshlet.firstTriangle + local));
        triangles[local] = uint3(packed, packed >> 8, packed >> 16) & 0xff;
    }
}
