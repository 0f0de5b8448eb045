"""Facts about OpenCL C that several stages share."""
