"""Arrays in, arrays out: linear programs, their certificates, and vertex enumeration."""
