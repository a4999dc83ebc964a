// Reads an archive into a new sandbox, as a command inside, before any other has run.
#pragma once

// Takes each root's path, or "-" for none. A folder may exist already, and no other entry may.
void unpack(char **paths);
