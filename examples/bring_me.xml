<?xml version="1.0"?>
<!-- For BehaviorTree.CPP 4 with Nav2's BtActionNode, whose ports are server_name and
     server_timeout. Not yet run. The leaves are yours to register: wrap sesame_ros/action/Converse
     as SesameConverse, returning SUCCESS when the goal succeeds, which it does for ABSENT too.

     The three timeouts, shortest first:
       server_timeout   waits for the goal's acceptance only. That takes milliseconds, but Nav2's
                        default of 20 ms is too tight while every core is busy.
       timeout          is Query.timeout: the node itself answers TIMEOUT.
       Timeout          guards against a node that has died, so it is the longest. -->
<root BTCPP_format="4" main_tree_to_execute="BringMe">
  <BehaviorTree ID="BringMe">
    <Sequence>
      <Script code="FOUND := 1; AMBIGUOUS := 2; UNCERTAIN := 3"/>
      <RetryUntilSuccessful num_attempts="3">
        <Sequence>
          <SubTree ID="Say" text="{command}" _autoremap="true"/>
          <Fallback>
            <ScriptCondition code="outcome != UNCERTAIN"/>
            <ForceFailure><ChangeViewpoint/></ForceFailure>
          </Fallback>
        </Sequence>
      </RetryUntilSuccessful>
      <Fallback>
        <ScriptCondition code="outcome == FOUND"/>
        <RetryUntilSuccessful num_attempts="2">
          <Sequence>
            <ScriptCondition code="outcome == AMBIGUOUS || suggestion != ''"/>
            <AskUser question="{reply}" words="{words}"/>
            <SubTree ID="Say" text="{words}" _autoremap="true"/>
            <ScriptCondition code="outcome == FOUND"/>
          </Sequence>
        </RetryUntilSuccessful>
        <ForceFailure><Speak text="{reply}"/></ForceFailure>
      </Fallback>
      <ScriptCondition code="located"/>
      <Grasp pose="{pose}"/>
    </Sequence>
  </BehaviorTree>

  <BehaviorTree ID="Say">
    <Timeout msec="22000">
      <SesameConverse server_name="/sesame/converse" server_timeout="1000" timeout="20.0"
                      conversation="bring_me" text="{text}" outcome="{outcome}" reply="{reply}"
                      suggestion="{suggestion}" located="{located}" pose="{pose}"/>
    </Timeout>
  </BehaviorTree>

  <TreeNodesModel>
    <Action ID="SesameConverse">
      <input_port name="server_name"/>
      <input_port name="server_timeout">Milliseconds</input_port>
      <input_port name="timeout">Seconds, for Query.timeout. Set Query.not_before to now.</input_port>
      <input_port name="conversation"/>
      <input_port name="text"/>
      <output_port name="outcome">Answer.outcome</output_port>
      <output_port name="reply">Answer.reply</output_port>
      <output_port name="suggestion">Answer.alternatives[0].label, or empty</output_port>
      <output_port name="located">Sightings.instances[0].located, or false</output_port>
      <output_port name="pose">Sightings.instances[0].pose</output_port>
    </Action>
    <Action ID="ChangeViewpoint"/>
    <Action ID="AskUser"><input_port name="question"/><output_port name="words"/></Action>
    <Action ID="Speak"><input_port name="text"/></Action>
    <Action ID="Grasp"><input_port name="pose"/></Action>
  </TreeNodesModel>
</root>
