/* A ring of structs that each hold a link. The head is a link of its own. */
#ifndef BASE_LIST_H
#define BASE_LIST_H

#include <stddef.h>

struct list {
    struct list *next, *previous;
};

static inline void list_init(struct list *head)
{
    *head = (struct list){head, head};
}

static inline void list_add_after(struct list *place, struct list *link)
{
    *link = (struct list){place->next, place};
    place->next->previous = link;
    place->next = link;
}

static inline void list_remove(struct list *link)
{
    link->previous->next = link->next;
    link->next->previous = link->previous;
}

static inline void *list_item(const struct list *head, struct list *link, size_t offset)
{
    return link == head ? NULL : (char *)link - offset;
}

/* Of structs whose link is named `link`. The body may remove the one at hand. */
#define LIST_FOR_EACH(type, item, head)                                                            \
    for (type *item = list_item(head, (head)->next, offsetof(type, link)), *next_##item;           \
         item && (next_##item = list_item(head, item->link.next, offsetof(type, link)), 1);        \
         item = next_##item)

#endif
