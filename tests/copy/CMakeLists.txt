# The copy service.
