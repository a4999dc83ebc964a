#pragma once

int run_keeper(void);
