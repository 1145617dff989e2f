<?xml version="1.0" encoding="UTF-8"?>
<!-- For tests on a busy machine. Buffers keep their default size, so large messages are still lost,
     but a reliable one is sent again, and acknowledged, at once rather than after 3 s.
     A service waits for discovery to show it a new client, where by default it drops the reply
     after 0.1 s. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <data_writer profile_name="patient" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>50000000</nanosec></heartbeatPeriod>
    </times>
    <qos>
      <reliability>
        <kind>RELIABLE</kind>
        <max_blocking_time><sec>5</sec></max_blocking_time>
      </reliability>
    </qos>
  </data_writer>
</profiles>
