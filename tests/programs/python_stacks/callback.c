/* C that Python calls and that calls Python, through ctypes. */
int c_calls_back(int (*function)(void))
{
    return function() + 1;
}
