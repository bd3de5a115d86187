#include "sources/http/gunzip.h"

#include <array>

namespace drover::sources {
namespace {

constexpr int kGzipWindow = MAX_WBITS + 16;

}  // namespace

Gunzip::Gunzip() { inflateInit2(&stream_, kGzipWindow); }

Gunzip::~Gunzip() { inflateEnd(&stream_); }

bool Gunzip::write(std::string_view bytes, const std::function<bool(std::string_view)>& sink) {
  std::array<char, 16384> out;
  stream_.next_in = reinterpret_cast<Bytef*>(const_cast<char*>(bytes.data()));
  stream_.avail_in = static_cast<uInt>(bytes.size());
  while (stream_.avail_in > 0 || (!complete_ && stream_.avail_out == 0)) {
    if (complete_) inflateReset(&stream_);  // one member may follow another
    stream_.next_out = reinterpret_cast<Bytef*>(out.data());
    stream_.avail_out = out.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    complete_ = status == Z_STREAM_END;
    if (!complete_ && status != Z_OK && status != Z_BUF_ERROR) return false;
    if (!sink({out.data(), out.size() - stream_.avail_out})) return false;
  }
  return true;
}

}  // namespace drover::sources
