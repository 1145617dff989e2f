<?xml version="1.0"?>
<package format="3">
  <name>moveit_msgs</name>
  <version>0.0.0</version>
  <description>The fields of CollisionObject that ~/pick fills, for tests: PyPI has no wheel of it. MoveIt cannot read this one.</description>
  <maintainer email="maintainers@sesame-ros.invalid">The sesame_ros maintainers</maintainer>
  <license>MIT</license>

  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
  <depend>geometry_msgs</depend>
  <depend>shape_msgs</depend>
  <depend>std_msgs</depend>
  <member_of_group>rosidl_interface_packages</member_of_group>

  <export>
    <build_type>ament_cmake</build_type>
  </export>
</package>
