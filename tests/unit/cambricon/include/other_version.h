// The header of another version than the double.
#pragma once

#define CNNL_MAJOR 1
#define CNNL_MINOR 28
