<?xml version="1.0"?>
<!-- For BehaviorTree.CPP 4. Not yet run. The leaves are yours to register: wrap sesame_ros/action/Find
     as SesameFind, returning SUCCESS when the goal succeeds, which it does for ABSENT too.

     The three timeouts, shortest first:
       server_timeout   waits for the goal's acceptance only. That takes milliseconds, but Nav2's
                        default of 20 ms is too tight while every core is busy.
       timeout          is Query.timeout: the node itself answers TIMEOUT.
       Timeout          guards against a node that has died, so it is the longest. -->
<root BTCPP_format="4" main_tree_to_execute="BringMe">
  <BehaviorTree ID="BringMe">
    <Sequence>
      <Script code="FOUND := 1; UNCERTAIN := 3"/>
      <RetryUntilSuccessful num_attempts="3">
        <Sequence>
          <SubTree ID="Look" text="{command}" _autoremap="true"/>
          <Fallback>
            <ScriptCondition code="outcome != UNCERTAIN"/>
            <ForceFailure><ChangeViewpoint/></ForceFailure>
          </Fallback>
        </Sequence>
      </RetryUntilSuccessful>
      <Fallback>
        <ScriptCondition code="outcome == FOUND"/>
        <Sequence>
          <ScriptCondition code="suggestion != ''"/>
          <AskYesNo question="{reply}"/>
          <SubTree ID="Look" text="{suggestion}" _autoremap="true"/>
          <ScriptCondition code="outcome == FOUND"/>
        </Sequence>
        <ForceFailure><Speak text="{reply}"/></ForceFailure>
      </Fallback>
      <ScriptCondition code="has_3d"/>
      <Grasp pose="{pose}"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Look">
    <Timeout msec="22000">
      <SesameFind action_name="/sesame/find" server_timeout="1000" timeout="20.0" text="{text}"
                  outcome="{outcome}" reply="{reply}" suggestion="{suggestion}"
                  has_3d="{has_3d}" pose="{pose}"/>
    </Timeout>
  </BehaviorTree>

  <TreeNodesModel>
    <Action ID="SesameFind">
      <input_port name="action_name"/>
      <input_port name="server_timeout">Milliseconds</input_port>
      <input_port name="timeout">Seconds, for Query.timeout. Set Query.not_before to now.</input_port>
      <input_port name="text"/>
      <output_port name="outcome">Answer.outcome</output_port>
      <output_port name="reply">Answer.reply</output_port>
      <output_port name="suggestion">Answer.alternatives[0].label, or empty</output_port>
      <output_port name="has_3d">Answer.instances[0].has_3d, or false</output_port>
      <output_port name="pose">Answer.header with Answer.instances[0].pose</output_port>
    </Action>
    <Action ID="ChangeViewpoint"/>
    <Action ID="AskYesNo"><input_port name="question"/></Action>
    <Action ID="Speak"><input_port name="text"/></Action>
    <Action ID="Grasp"><input_port name="pose"/></Action>
  </TreeNodesModel>
</root>
