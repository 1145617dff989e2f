# Not yet run.
#   docker build -t sesame_ros --build-arg ROS_DISTRO=jazzy .
#   docker run --rm --gpus all --net host --ipc host -v ~/.cache:/root/.cache sesame_ros
ARG ROS_DISTRO=jazzy
FROM ros:${ROS_DISTRO}-ros-base
SHELL ["/bin/bash", "-c"]
WORKDIR /ws

COPY package.xml requirements.txt constraints-ros.txt src/sesame_ros/
RUN apt-get update && apt-get install -y --no-install-recommends python3-venv \
    && rosdep update && rosdep install -y --from-paths src --ignore-src \
    && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv --system-site-packages /opt/venv \
    && /opt/venv/bin/pip install --no-cache-dir --upgrade pip \
    && /opt/venv/bin/pip install --no-cache-dir \
        -r src/sesame_ros/requirements.txt -c src/sesame_ros/constraints-ros.txt

COPY . src/sesame_ros
RUN source /opt/ros/$ROS_DISTRO/setup.bash && colcon build \
    && sed -i '$i source /ws/install/setup.bash' /ros_entrypoint.sh
ENV PATH=/opt/venv/bin:$PATH
CMD ["ros2", "launch", "sesame_ros", "sesame.launch.py"]
