/* JSON Pointers (RFC 6901) in which the token `*` stands for every element of an array or member of an object. */
#pragma once

#include <jansson.h>
#include <stdbool.h>

bool pointer_is_valid(const char *pointer);
/* Appends each string that the pointer finds to the array `found`, in document order. */
void pointer_find_strings(json_t *value, const char *pointer, json_t *found);
/* The same for the key of each member of an object that it finds, whatever the member's value. */
void pointer_find_keys(json_t *value, const char *pointer, json_t *found);
