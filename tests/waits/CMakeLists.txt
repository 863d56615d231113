# Waits that explain themselves, and can be ended.
