// Compute: generics, workgroup memory, subgroups, atomics, a specialization constant and printf.

interface IOperation { static uint apply(uint a, uint b); }
struct Sum : IOperation { static uint apply(uint a, uint b) { return a + b; } }
struct Largest : IOperation { static uint apply(uint a, uint b) { return max(a, b); } }

[vk::constant_id(0)] const uint binWidth = 16;
StructuredBuffer<uint> samples;
RWStructuredBuffer<uint> totals;
RWByteAddressBuffer bins;
AppendStructuredBuffer<uint> outliers;
groupshared uint partial[64];

uint reduce<Operation : IOperation>(uint value, uint local)
{
    partial[local] = value;
    for (uint stride = 32; stride > 0; stride /= 2)
    {
        GroupMemoryBarrierWithGroupSync();
        if (local < stride)
            partial[local] = Operation.apply(partial[local], partial[local + stride]);
    }
    GroupMemoryBarrierWithGroupSync();
    return partial[0];
}

[shader("compute")] [numthreads(64, 1, 1)]
void sum(uint id : SV_DispatchThreadID, uint local : SV_GroupIndex, uint group : SV_GroupID)
{
    totals[group] = reduce<Sum>(samples[id], local);
}

[shader("compute")] [numthreads(64, 1, 1)]
void histogram(uint id : SV_DispatchThreadID, uint local : SV_GroupIndex)
{
    uint value = samples[id];
    bins.InterlockedAdd(4 * (value / binWidth), 1);
    if (value == reduce<Largest>(value, local) && value > WaveActiveSum(value) / 2)
    {
        outliers.Append(id);
        printf("sample %u is %u\n", id, value);
    }
}
