# Not yet run. It builds and tests against Ubuntu's own ROS packages, which `make test` does not use.
name: ROS
on: [push, pull_request]

jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        distro: [humble, jazzy]
    container: ros:${{ matrix.distro }}-ros-base
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          path: src/sesame_ros
      - name: Install
        run: |
          apt-get update && apt-get install -y python3-venv git
          rosdep update && rosdep install -y --from-paths src --ignore-src
          python3 -m venv --system-site-packages /opt/venv
          /opt/venv/bin/pip install torch torchvision --index-url https://download.pytorch.org/whl/cpu
          /opt/venv/bin/pip install -r src/sesame_ros/requirements.txt -c src/sesame_ros/constraints-ros.txt \
            "pytest>=7,<8" hypothesis scikit-image tensorboard onnx bitsandbytes openai mcp
      - name: Build
        run: source /opt/ros/${{ matrix.distro }}/setup.bash && colcon build
      - name: Test
        run: |
          source /opt/venv/bin/activate && source install/setup.bash
          ros2 run sesame_ros sesame doctor --download
          cd src/sesame_ros && PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 python -m pytest
