#pragma once

#include "proxy/client_state.h"
#include "resp/command.h"

namespace drover {

/// What becomes of a command that arrives within `MULTI`.
enum class Treatment {
  queues,
  ends,       // the transaction, or the connection
  misplaced,  // refused, with the transaction unharmed
  tunnels,    // its effect on the connection cannot be followed
};

Treatment treatment_in_transaction(const resp::Request& request, const resp::Command& command, bool sharded);
std::string misplaced(const resp::Request& request);

/// Notes what a queued command will do to the connection.
void note_queued(ClientState& state, const resp::Request& request, const resp::Command& command);
/// For a cluster: keeps the command for `EXEC`, and returns its reply.
std::string collect(Transaction& transaction, const resp::Request& request, const resp::Command& command,
                    std::size_t max_size);
/// The reply to an `EXEC` that meets this error frame.
std::string discarded_because(std::string_view error);

}  // namespace drover
