/* Gives SQLite its own small file layer, which needs no locks and no mmap. */
struct sqlite3_vfs *sqlite3_demovfs(void);
int sqlite3_vfs_register(struct sqlite3_vfs *vfs, int is_default);

int sqlite3_os_init(void)
{
    return sqlite3_vfs_register(sqlite3_demovfs(), 1);
}

int sqlite3_os_end(void)
{
    return 0;
}
