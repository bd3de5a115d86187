// A Redis module with one command that Drover cannot know: `EXAMPLE.WRITE argument key`.

namespace {

/// Redis hands a module its API by name, through the first word of every context.
template <class Function>
Function* api(void* context, const char* name) {
  Function* function = nullptr;
  (*static_cast<int (**)(const char*, Function**)>(context))(name, &function);
  return function;
}

int write(void* context, void** /*arguments*/, int /*count*/) {
  return api<int(void*, const char*)>(context, "RedisModule_ReplyWithSimpleString")(context, "OK");
}

}  // namespace

extern "C" int RedisModule_OnLoad(void* context, void** /*arguments*/, int /*count*/) {
  api<void(void*, const char*, int, int)>(context, "RedisModule_SetModuleAttribs")(context, "example", 1, 1);
  using Create = int(void*, const char*, decltype(&write), const char*, int, int, int);
  return api<Create>(context, "RedisModule_CreateCommand")(context, "example.write", write, "write", 2, 2, 1);
}
