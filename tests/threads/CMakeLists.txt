# The library's own threads, under ThreadSanitizer.
