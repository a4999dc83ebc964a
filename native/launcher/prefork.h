// Starts bubblewrap and the mount helper while the JVM boots, which saves a start 7 ms. Neither
// gets a path or a rule before the JVM has taken them over. NamespacePrefork.java is the other end.
#pragma once

// Call it in the process that is to become the JVM, which must be their parent. Returns the JVM's
// property that names them, or NULL if none was started.
char *prefork_namespaces(char **words);
