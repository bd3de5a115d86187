#pragma once

#include <map>
#include <string>
#include <vector>

#include "proxy/worker.h"

namespace drover {

/// One of this Drover's clients, as `CLIENT LIST` should show it.
struct ClientInfo {
  std::int64_t id = 0;
  std::int64_t remote_id = 0;  // of its own connection, if it has one and Redis's ids are unambiguous
  std::map<std::string, std::string, std::less<>> fields;
};

ClientInfo describe_client(Session& session);
Task<std::vector<ClientInfo>> describe_clients(Worker& worker);

/// Redis's listing, with the line of each client's own connection made that client's. With `add_shared`, the
/// clients that have no connection of their own get lines too, modelled on the caller's.
std::string rewrite_client_list(std::string_view listing, const std::vector<ClientInfo>& clients, std::int64_t caller,
                                bool add_shared);

}  // namespace drover
