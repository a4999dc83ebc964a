#pragma once

int run_request(int argc, char **argv);
