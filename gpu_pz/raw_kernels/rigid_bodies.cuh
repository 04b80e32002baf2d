// Rigid boxes and wedges on a floor, and rays among them. `gpu_pz.rigid_bodies.Bodies` declares the
// fields. What lies in `namespace physics` is private.
//
// Nothing depends on the order in which threads run, so both devices give the same bits.

#pragma once

#include "rigid_bodies/rays.cuh"
#include "rigid_bodies/simulate.cuh"
