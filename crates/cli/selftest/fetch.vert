#version 460
layout(location = 0) in float x;

void main() { gl_Position = vec4(x, 0, 0, 1); gl_PointSize = 1; }
