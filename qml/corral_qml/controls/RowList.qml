import QtQuick
import QtQuick.Layouts
import QtQuick.Templates as T
import ".."

// A list whose view model owns the selection, so that rows coming and going never move it.
ListView {
    id: list

    required property string label
    property string selected
    property bool byKeyboard: false
    signal picked(string key)
    signal opened

    function showSelected(): void {
        positionViewAtIndex(model.position(selected), ListView.Contain);
    }

    Layout.fillWidth: true
    Layout.fillHeight: true
    clip: true
    reuseItems: true
    cacheBuffer: 0
    currentIndex: -1
    keyNavigationEnabled: false
    activeFocusOnTab: count > 0 || activeFocus
    boundsBehavior: Flickable.StopAtBounds
    acceptedButtons: Qt.NoButton
    T.ScrollBar.vertical: Bar {}
    Accessible.role: Accessible.List
    Accessible.name: label
    onActiveFocusChanged: byKeyboard = activeFocus && Window.active && count > 0 && (used || Theme.tabbed)
    onSelectedChanged: showSelected()
    onByKeyboardChanged: if (byKeyboard) showSelected()

    // With no row selected, the list itself shows the focus.
    FocusRing {
        parent: list
        anchors.margins: 2
        visible: list.byKeyboard && list.count > 0 && list.model.position(list.selected) < 0
    }

    // The focus that a page gives its list on opening draws no ring; coming back to it does.
    property bool used: false
    Keys.onPressed: event => {
        used = byKeyboard = true;
        const step = ({ [Qt.Key_Down]: 1, [Qt.Key_Up]: -1, [Qt.Key_PageDown]: 8, [Qt.Key_PageUp]: -8, [Qt.Key_End]: count, [Qt.Key_Home]: -count })[event.key];
        if (step && count) {
            picked(model.neighbour(selected, step));
            event.accepted = true;
        } else if (event.key === Qt.Key_Return || event.key === Qt.Key_Enter) {
            if (!event.isAutoRepeat)
                opened();
            event.accepted = true;
        }
    }
}
