// What the agents of both games have in common. Each is the body of its own number, and holds
// things by the joint of that number. It faces its +y, with +x on its right.

#pragma once

#include "rigid_bodies.cuh"

constexpr int SUBSTEPS = 4;
constexpr float RESTITUTION = 0.3f;
constexpr float AGENT_SIDE = 2.0f;
constexpr float LIDAR_RANGE = 200.0f;

Quat with_yaw(float yaw) { return axis_angle({0, 0, 1}, yaw); }

Body agent_at(float x, float y, float yaw, float friction) {
  Body agent{
      Shape::BOX, {AGENT_SIDE, AGENT_SIDE, AGENT_SIDE}, {x, y, AGENT_SIDE / 2}, with_yaw(yaw)};
  agent.friction = friction;
  agent.restitution = RESTITUTION;
  agent.upright = true;
  return agent;
}

Vec3 position_of(const World& w, int body) { return vec3(w.body_position[body]); }

// An agent's level axes.
struct Heading {
  // The cosine and sine of its yaw.
  float c, s;

  Vec3 to_world(float right, float ahead) const {
    return {c * right - s * ahead, s * right + c * ahead, 0.0f};
  }
  Vec2 to_own(Vec3 v) const { return {c * v.x + s * v.y, c * v.y - s * v.x}; }
  Vec3 ahead() const { return {-s, c, 0.0f}; }
};

Heading heading_of(const World& w, int agent) {
  const Quat q = quat(w.body_orientation[agent]);
  return {1.0f - 2.0f * q.z * q.z, 2.0f * q.w * q.z};
}

// Anticlockwise from straight ahead.
Vec3 lidar_direction(const World& w, int agent, int ray) {
  return heading_of(w, agent).to_world(w.lidar_fan[ray][0], w.lidar_fan[ray][1]);
}

// Agents keep only their fall from one step to the next.
void halt_agents(World& w) {
  w.each(NUM_AGENTS, [&](int agent) {
    w.body_velocity[agent] = {0.0f, 0.0f, min(w.body_velocity[agent][2], 0.0f)};
    w.body_spin[agent].fill(0.0f);
  });
}
