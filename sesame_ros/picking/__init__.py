"""From an answer to what a motion planner needs: grasps, places, obstacles and base poses."""
