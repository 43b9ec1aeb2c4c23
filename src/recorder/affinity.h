/* Records which CPUs each thread may use, and how long it ran or stood ready to. */
#pragma once

#include "recorder/session.h"

void affinity_look(struct session *session);
void affinity_end_thread(struct session *session, struct thread *thread);
