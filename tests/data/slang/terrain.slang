// Tessellation stages: patch arrays and texel fetches.

struct Point { float3 position : POSITION; };
struct Factors { float edges[4] : SV_TessFactor; float inside[2] : SV_InsideTessFactor; };

StructuredBuffer<float> detail;
Texture2D<float> heights;

Factors factors(InputPatch<Point, 4> patch)
{
    Factors result;
    for (uint edge = 0; edge < 4; edge++)
        result.edges[edge] = detail[edge] * distance(patch[edge].position, patch[(edge + 1) % 4].position);
    result.inside = { result.edges[0], result.edges[1] };
    return result;
}

[shader("hull")]
[domain("quad")] [partitioning("integer")] [outputtopology("triangle_cw")]
[outputcontrolpoints(4)] [patchconstantfunc("factors")]
Point control(InputPatch<Point, 4> patch, uint id : SV_OutputControlPointID)
{
    return patch[id];
}

[shader("domain")] [domain("quad")]
float4 displace(Factors factors, float2 uv : SV_DomainLocation, const OutputPatch<Point, 4> patch) : SV_Position
{
    float3 flat = lerp(lerp(patch[0].position, patch[1].position, uv.x),
                       lerp(patch[3].position, patch[2].position, uv.x), uv.y);
    return float4(flat.x, heights.Load(int3(int2(flat.xz), 0)), flat.z, 1);
}
