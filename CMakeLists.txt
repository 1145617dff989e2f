cmake_minimum_required(VERSION 3.21)
project(sesame_ros)

option(MESSAGES_ONLY "Leave the Python sources where they are, as `make setup` does" OFF)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
set(message_packages action_msgs builtin_interfaces geometry_msgs sensor_msgs std_msgs)
foreach(package IN LISTS message_packages)
  find_package(${package} REQUIRED)
endforeach()

include(cmake/mend_wheels.cmake)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Answer.msg
  msg/Correction.msg
  msg/Grasp.msg
  msg/GroundTruth.msg
  msg/Instance.msg
  msg/Obstacle.msg
  msg/Query.msg
  msg/Reason.msg
  msg/Reasons.msg
  msg/Sighting.msg
  msg/Sightings.msg
  msg/TrackUpdate.msg
  srv/Approach.srv
  srv/Ask.srv
  srv/Converse.srv
  action/Converse.action
  action/Find.action
  action/Pick.action
  action/Search.action
  action/Track.action
  DEPENDENCIES ${message_packages}
)

if(NOT MESSAGES_ONLY)
  # rosidl has already made a Python package of this name, so ours goes into it.
  install(DIRECTORY sesame_ros training/sesame_training
    DESTINATION ${PYTHON_INSTALL_DIR}
    PATTERN __pycache__ EXCLUDE
    PATTERN interfaces EXCLUDE
  )
  install(DIRECTORY msg/ DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}/interfaces)
  install(FILES LICENSE LICENSE-APACHE NOTICE DESTINATION share/${PROJECT_NAME})
  install(PROGRAMS scripts/sesame DESTINATION lib/${PROJECT_NAME})
  install(DIRECTORY config examples launch
    DESTINATION share/${PROJECT_NAME}
    PATTERN __pycache__ EXCLUDE
  )
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
