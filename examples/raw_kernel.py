"""Launches the step kernel directly, with nothing of gpu_pz in the loop.

    python examples/raw_kernel.py

On a GPU, `env.kernel.function` is the `cupy.RawKernel` built from `env.kernel.source`. On the CPU
it is a native function that takes the same arguments.
"""

import gpu_pz


def main(device: str = "auto", num_envs: int = 4096, steps: int = 100) -> gpu_pz.TimeStep:
    env = gpu_pz.make("cartpole_v1", num_envs, device=device)
    out = env.reset(seed=0)
    actions = env.sample_actions()

    kernel = env.kernel
    # These are bare addresses: keep env, actions and out alive, and change the arrays in place.
    arguments = kernel.pack(actions, out)
    for _ in range(steps):
        angle, spin = out.obs[..., 2], out.obs[..., 3]
        actions[...] = angle + 0.5 * spin > 0
        kernel.function(kernel.grid, kernel.block, arguments)

    # A bare launch reports no bad action by itself. This waits, and raises if there was one.
    env.synchronize()
    print(f"{steps} launches of grid {kernel.grid} and block {kernel.block} on {env.device}")
    print(f"The poles have stood for {float(out.episode_length.mean()):.1f} steps on average")
    return out


if __name__ == "__main__":
    main()
