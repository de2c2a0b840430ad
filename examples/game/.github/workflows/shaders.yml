name: Shader tests

on: [push, pull_request]

jobs:
  shaders:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4

      - name: Install a software Vulkan driver and glslang
        run: sudo apt-get update && sudo apt-get install -y mesa-vulkan-drivers libvulkan1 glslang-tools

      # Set the repository variable SPV_INSTRUMENT_GIT to where you cloned spv-instrument from.
      - name: Install spv-instrument
        env:
          URL: ${{ vars.SPV_INSTRUMENT_GIT }}
        run: cargo install --locked --git "$URL" spv-instrument

      - name: Run the scenarios
        run: spv-instrument run tests --compare --format github --html shader-report.html

      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with:
          name: shader-report
          path: |
            shader-report.html
            tests/**/*.actual.png
