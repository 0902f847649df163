/* How a keeper comes by its view: from isoctl, or from the keeper whose place it takes. */
#pragma once

#include "base/error.h"
#include "nodes/shared.h"
#include "policy/spec.h"

/* Both return NULL on failure. isoctl is at the other end of `socket_fd`. */
struct shared *setup_receive(int socket_fd, struct spec *ret_spec, struct error *err);
struct shared *setup_inherit(int shared_fd);

/* Becomes the program that `isoctl restart` has named, with every descriptor. Returns only if that fails. */
void setup_hand_over(struct shared *shared);
