#pragma once

int run_init(void);
