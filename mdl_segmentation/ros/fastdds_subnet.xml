<?xml version="1.0" encoding="UTF-8"?>
<!--
  Makes the built-in shared-memory segment 32 MB: Fast DDS gives it twice the socket's size.
  Unlike fastdds.xml, this sends each frame once. It has no effect where discovery is limited to
  localhost, because ROS then replaces the built-in transports.
-->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <participant profile_name="large_frames" is_default_profile="true">
      <rtps>
        <sendSocketBufferSize>16777216</sendSocketBufferSize>
      </rtps>
    </participant>
  </profiles>
</dds>
