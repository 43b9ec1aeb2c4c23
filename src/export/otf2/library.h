/* The functions of libotf2, which is loaded only when it is needed: see otf2_load. */
#pragma once

#include <otf2/otf2.h>

/* clang-format off */
#define LIBOTF2_FUNCTIONS(X) \
    X(Error_RegisterCallback) \
    X(Error_GetDescription) \
    X(Archive_Open) \
    X(Archive_Close) \
    X(Archive_SetCreator) \
    X(Archive_SetDescription) \
    X(Archive_SetFlushCallbacks) \
    X(Archive_SetMemoryCallbacks) \
    X(Archive_SetSerialCollectiveCallbacks) \
    X(Archive_OpenEvtFiles) \
    X(Archive_CloseEvtFiles) \
    X(Archive_OpenDefFiles) \
    X(Archive_CloseDefFiles) \
    X(Archive_GetEvtWriter) \
    X(Archive_CloseEvtWriter) \
    X(Archive_GetDefWriter) \
    X(Archive_CloseDefWriter) \
    X(Archive_GetGlobalDefWriter) \
    X(AttributeList_New) \
    X(AttributeList_Delete) \
    X(AttributeList_AddAttribute) \
    X(AttributeList_TestAttributeByID) \
    X(GlobalDefWriter_WriteClockProperties) \
    X(GlobalDefWriter_WriteParadigm) \
    X(GlobalDefWriter_WriteIoParadigm) \
    X(GlobalDefWriter_WriteString) \
    X(GlobalDefWriter_WriteAttribute) \
    X(GlobalDefWriter_WriteSystemTreeNode) \
    X(GlobalDefWriter_WriteSystemTreeNodeDomain) \
    X(GlobalDefWriter_WriteLocationGroup) \
    X(GlobalDefWriter_WriteLocation) \
    X(GlobalDefWriter_WriteRegion) \
    X(GlobalDefWriter_WriteGroup) \
    X(GlobalDefWriter_WriteMetricMember) \
    X(GlobalDefWriter_WriteMetricClass) \
    X(GlobalDefWriter_WriteComm) \
    X(GlobalDefWriter_WriteRmaWin) \
    X(GlobalDefWriter_WriteSourceCodeLocation) \
    X(GlobalDefWriter_WriteCallingContext) \
    X(GlobalDefWriter_WriteInterruptGenerator) \
    X(GlobalDefWriter_WriteIoHandle) \
    X(GlobalDefWriter_WriteIoPreCreatedHandleState) \
    X(EvtWriter_GetNumberOfEvents) \
    X(EvtWriter_ProgramBegin) \
    X(EvtWriter_ProgramEnd) \
    X(EvtWriter_Enter) \
    X(EvtWriter_Leave) \
    X(EvtWriter_CallingContextEnter) \
    X(EvtWriter_CallingContextLeave) \
    X(EvtWriter_CallingContextSample) \
    X(EvtWriter_Metric) \
    X(EvtWriter_MpiSend) \
    X(EvtWriter_MpiIsend) \
    X(EvtWriter_MpiIsendComplete) \
    X(EvtWriter_MpiRecv) \
    X(EvtWriter_MpiIrecvRequest) \
    X(EvtWriter_MpiIrecv) \
    X(EvtWriter_MpiCollectiveBegin) \
    X(EvtWriter_MpiCollectiveEnd) \
    X(EvtWriter_NonBlockingCollectiveRequest) \
    X(EvtWriter_NonBlockingCollectiveComplete) \
    X(EvtWriter_RmaCollectiveBegin) \
    X(EvtWriter_RmaCollectiveEnd) \
    X(EvtWriter_RmaPut) \
    X(EvtWriter_RmaGet) \
    X(EvtWriter_RmaOpCompleteBlocking) \
    X(EvtWriter_IoOperationBegin) \
    X(EvtWriter_IoOperationComplete)
/* clang-format on */

#define LIBOTF2_DECLARE(name) __typeof__(OTF2_##name) *(name);

extern struct otf2_library {
    LIBOTF2_FUNCTIONS(LIBOTF2_DECLARE)
} otf2;
