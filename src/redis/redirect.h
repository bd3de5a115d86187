#pragma once

#include "redis/channel.h"

namespace drover {

/// Whether a cluster node turned the command away without running it.
bool is_redirect(std::string_view frame);

/// Sends a command to its slot's owner, and again wherever the cluster sends it.
void send_with_redirects(Channel& channel, std::string_view bytes, Recipient recipient, const Dispatch& how);

}  // namespace drover
