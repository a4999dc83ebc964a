// The far end of a copied workspace. It runs outside the sandbox, on standard input and output.
// CopyChannel.java describes the protocol.
#pragma once

// The direction is "send", "fetch" or "remove", which reads nothing. The tree is FOLDER/root, and
// FOLDER/run names the run that sent it. While any process holds a shared flock on FOLDER/running,
// the tree is not touched.
int serve_copy(const char *folder, const char *direction, const char *run);
