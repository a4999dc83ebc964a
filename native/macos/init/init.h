#pragma once

int run_inside(void);
