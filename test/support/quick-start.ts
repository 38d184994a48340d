// Node parses this whole bundle at each start, which takes longer than the start itself. Tests start thousands of
// programs, and those speak only to loopback.
delete process.env.NODE_EXTRA_CA_CERTS;
