import QtQuick

// Where the table's columns start, for its heading and its rows alike.
QtObject {
    required property real width
    readonly property real name: 48
    readonly property real unit: (width - name - 16) / 100
    readonly property real state: name + 28 * unit
    readonly property real waiting: state + 18 * unit
    readonly property real budget: waiting + 9 * unit
    readonly property real runway: budget + 17 * unit
    readonly property real backup: runway + 16 * unit
}
