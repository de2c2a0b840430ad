"""Renders a pygfx scene offscreen, runs a wgpu compute pass, and prints digests of both."""

import hashlib

import numpy as np
import pygfx as gfx
from rendercanvas.offscreen import RenderCanvas
from wgpu.utils.compute import compute_with_buffers

SQUARES = """
@group(0) @binding(0) var<storage, read> numbers: array<i32>;
@group(0) @binding(1) var<storage, read_write> squares: array<i32>;

@compute @workgroup_size(1)
fn main(@builtin(global_invocation_id) id: vec3<u32>) {
    squares[id.x] = numbers[id.x] * numbers[id.x] / (numbers[id.x] % 7 + 1);
}
"""


def render() -> bytes:
    canvas = RenderCanvas(size=(256, 256))
    renderer = gfx.WgpuRenderer(canvas)
    spiral = np.array([(np.cos(t), np.sin(t), t / 9) for t in range(20)], np.float32)
    checkers = gfx.Texture((np.indices((8, 8)).sum(0) % 2).astype(np.float32), dim=2)
    scene = gfx.Scene()
    scene.add(
        gfx.Mesh(gfx.torus_knot_geometry(), gfx.MeshPhongMaterial(map=checkers)),
        gfx.Line(gfx.Geometry(positions=2 * spiral), gfx.LineMaterial(thickness=3, color="red")),
        gfx.Points(gfx.Geometry(positions=3 * spiral), gfx.PointsMaterial(size=9)),
        gfx.AmbientLight(),
        gfx.DirectionalLight(),
    )
    camera = gfx.PerspectiveCamera(60, 1)
    camera.show_object(scene)
    canvas.request_draw(lambda: renderer.render(scene, camera))
    pixels = np.asarray(canvas.draw())
    assert len(np.unique(pixels)) > 16, "the image is blank"
    return pixels.tobytes()


def compute() -> bytes:
    numbers = np.arange(100, dtype=np.int32)
    return bytes(compute_with_buffers({0: numbers}, {1: (100, "i")}, SQUARES, n=100)[1])


print("image", hashlib.sha256(render()).hexdigest())
print("squares", hashlib.sha256(compute()).hexdigest())
