import QtQuick

// Loads a file of ours when it is first needed. One that does not load ends the program.
Loader {
    onStatusChanged: if (status === Loader.Error) Qt.exit(1)
}
