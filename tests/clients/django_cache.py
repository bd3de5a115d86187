"""One web worker's cache.get_or_set: django_cache.py PORT. It computes once the list `go` has an element."""

import sys

from django.conf import settings

location = f"redis://127.0.0.1:{sys.argv[1]}/1"
settings.configure(CACHES={"default": {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": location}})

from django.core.cache import cache  # noqa: E402
from django_redis import get_redis_connection  # noqa: E402


def compute():
    connection = get_redis_connection()
    connection.incr("computed")
    connection.brpoplpush("go", "go")
    return {"price": 42}


print(cache.get_or_set("product:42", compute, 60))
