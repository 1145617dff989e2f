"""The pip package: everything but the ROS messages, which colcon or `make setup` builds."""

from setuptools import find_packages, setup

setup(
    packages=find_packages(include=["sesame_ros*"]) + find_packages("training"),
    package_dir={"sesame_training": "training/sesame_training"},
    package_data={
        "sesame_ros": [
            "**/*.txt",
            "py.typed",
            "interfaces/*",
            "presets/*",
            "weights/*/*",
            "weights/*/*/*",
        ],
        "sesame_ros.evaluation": ["*.jinja"],
        "sesame_ros.vision.samples": ["*.jpg"],
        "sesame_training": ["recipes/*"],
    },
)
