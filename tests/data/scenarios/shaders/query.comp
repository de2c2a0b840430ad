#version 460
#extension GL_EXT_ray_query : require
layout(binding = 0) uniform accelerationStructureEXT scene;
layout(binding = 1) buffer Out { float distance; };

void main() {
    rayQueryEXT query;
    rayQueryInitializeEXT(query, scene, gl_RayFlagsOpaqueEXT, 0xff, vec3(0, 0, -3), 0.0, vec3(0, 0, 1), 9.0);
    while (rayQueryProceedEXT(query)) {}
    distance = rayQueryGetIntersectionTEXT(query, true);
}
